<macros>
    <import>settings.xml</import>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">24.2</token>

    <xml name="requirements">
        <edam_topics>
            <edam_topic>topic_3173</edam_topic>
        </edam_topics>
        <requirements>
            <yield/>
        </requirements>
        <stdio>
            <exit_code range=":-1" level="fatal"/>
            <exit_code range="1" level="fatal"/>
            <exit_code range="2" level="fatal" description="The inputs or options need correcting"/>
            <exit_code range="3" level="warning" description="The chains did not converge. The results are kept, but are not reliable"/>
            <exit_code range="4:" level="fatal"/>
            <regex match="MemoryError" source="stderr" level="fatal_oom"/>
        </stdio>
        <version_command>methloom --version</version_command>
    </xml>

    <!-- What users type, and what they call their datasets, reaches methloom only as JSON.
         The shared home holds compiled code from one job to the next. -->
    <xml name="run" tokens="analysis" token_out="results">
        <command use_shared_home="true"><![CDATA[
methloom stage galaxy --command '@ANALYSIS@' --form '$form' --out inputs > /dev/null || exit;
status=0;
methloom @ANALYSIS@
    --config inputs/analysis.yaml
    #if $getVar('genome.source', '') == 'built_in'
        --reference '$genome.build.fields.path'
    #end if
    --threads "\${GALAXY_SLOTS:-1}"
    --out @OUT@
    > summary.txt || status=\$?;
## A dataset's description shows only the start of the output.
if [ \$status -eq 3 ]; then echo 'WARNING: the chains did not converge. Do not rely on these results.'; fi;
cat summary.txt;
exit \$status
        ]]></command>
        <configfiles>
            <inputs name="form" data_style="staging_path_and_source_path"/>
        </configfiles>
    </xml>
    <xml name="verbatim">
        <sanitizer sanitize="false"/>
    </xml>

    <token name="@CALLS@">tabular,txt,bam,cram,binary</token>
    <token name="@READS@">bam,unsorted.bam,qname_sorted.bam,cram,bed,binary</token>
    <xml name="genome" tokens="help">
        <conditional name="genome">
            <param name="source" type="select" label="Reference genome" help="@HELP@">
                <option value="none" selected="true">None</option>
                <option value="built_in">A built-in genome</option>
                <option value="history">A FASTA file from the history</option>
            </param>
            <when value="none"/>
            <when value="built_in">
                <param name="build" type="select" label="Genome">
                    <options from_data_table="all_fasta">
                        <validator type="no_options" message="This server has no built-in genomes"/>
                    </options>
                </param>
            </when>
            <when value="history">
                <param name="reference" type="data" format="fasta,fasta.gz" label="Genome"/>
            </when>
        </conditional>
    </xml>
    <xml name="tree">
        <conditional name="tree_source">
            <param name="source" type="select" label="Tree of cell types">
                <yield/>
            </param>
            <when value="history">
                <param name="tree" type="data" format="newick,nhx,nex,txt" label="Rooted tree" help="Newick or NEXUS."/>
            </when>
            <when value="typed">
                <param name="newick" type="text" area="true" optional="false" label="Rooted tree in Newick notation" help="For example ((Gran,Mono)GMP,MEP)CMP; says that CMP gives rise to GMP and MEP, and GMP to Gran and Mono. Put single quotes around a name with spaces or punctuation.">
                    <expand macro="verbatim"/>
                    <validator type="empty_field"/>
                </param>
            </when>
            <when value="none">
                <yield name="without_a_tree"/>
            </when>
        </conditional>
    </xml>
    <xml name="lineage_study">
        <param name="files" type="data_collection" collection_type="list" format="@CALLS@" label="Methylation calls or reads" help="A collection with one dataset for each sample. Without a sample sheet, each must be named as in the tree."/>
        <param name="sheet" type="data" format="tabular,csv,tsv,txt,xlsx" optional="true" label="Sample sheet" help="For replicates, sampling times or a table of states. See the help below."/>
        <expand macro="tree">
            <option value="history" selected="true">From the history</option>
            <option value="typed">Type it here</option>
            <option value="none">None: use the sheet's parent column, or else infer the tree</option>
            <token name="without_a_tree">
                <expand macro="typed_name" name="outgroup" optional="true" label="Outgroup" help="The samples on which to root an inferred tree, separated by commas. By default it is rooted at its midpoint."/>
            </token>
        </expand>
        <expand macro="genome" help="Supplies the CpG islands if you give no regions. Reads without methylation tags need it."/>
    </xml>
    <xml name="any_samples">
        <param name="files" type="data_collection" collection_type="list" format="data" label="Samples" help="A collection with one dataset for each sample."/>
        <param name="sheet" type="data" format="tabular,csv,tsv,txt,xlsx" optional="true" label="Sample sheet" help="Its column 'sample' names the elements of the collection."/>
    </xml>
    <xml name="typed_name" tokens="name,label" token_value="" token_optional="false" token_help="">
        <param name="@NAME@" type="text" value="@VALUE@" optional="@OPTIONAL@" label="@LABEL@" help="@HELP@">
            <expand macro="verbatim"/>
        </param>
    </xml>
    <xml name="extras">
        <param name="extras" type="select" multiple="true" display="checkboxes" optional="true" label="Further outputs">
            <option value="tables">All tables</option>
            <option value="figures">The report's figures, as SVG</option>
            <yield/>
            <option value="multiqc">Summary for MultiQC</option>
        </param>
    </xml>

    <xml name="result" tokens="name,file,label" token_format="tabular">
        <data name="@NAME@" format="@FORMAT@" from_work_dir="results/@FILE@" label="${tool.name} on ${on_string}: @LABEL@">
            <yield/>
        </data>
    </xml>
    <xml name="results" tokens="name,suffix,format,label" token_directory="results">
        <collection name="@NAME@" type="list" label="${tool.name} on ${on_string}: @LABEL@">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.@SUFFIX@$" format="@FORMAT@" directory="@DIRECTORY@"/>
            <yield/>
        </collection>
    </xml>
    <!-- The first pattern that fits a file gives its datatype. -->
    <xml name="every_file">
        <collection name="results" type="list" label="Results: ${tool.name} on ${on_string}">
            <discover_datasets pattern="(?P&lt;designation&gt;.+\.tsv)$" format="tabular" directory="results" recurse="true"/>
            <discover_datasets pattern="(?P&lt;designation&gt;.+\.(?P&lt;ext&gt;bed|csv|html|json|nex|pdf|png|svg|txt))$" directory="results" recurse="true"/>
            <discover_datasets pattern="(?P&lt;designation&gt;.+)" format="data" directory="results" recurse="true"/>
        </collection>
    </xml>
    <xml name="if_chosen" tokens="name">
        <filter>extras and '@NAME@' in extras</filter>
    </xml>
    <xml name="if_events">
        <filter>method['advanced']['model']['name'] != 'lyne' or method['advanced'].get('calls') != 'iwe'</filter>
    </xml>
    <!-- Last, so that the report heads the history. -->
    <xml name="common_results">
        <expand macro="results" name="tables" suffix="tsv" format="tabular" label="all tables">
            <expand macro="if_chosen" name="tables"/>
        </expand>
        <expand macro="results" name="figures" suffix="svg" format="svg" directory="results/figures" label="figures">
            <expand macro="if_chosen" name="figures"/>
        </expand>
        <expand macro="result" name="multiqc" file="methloom_mqc.json" format="json" label="summary for MultiQC">
            <expand macro="if_chosen" name="multiqc"/>
        </expand>
        <expand macro="result" name="run" file="run.json" format="json" label="record of the run"/>
        <expand macro="result" name="report" file="report.html" format="html" label="report"/>
    </xml>

    <xml name="test_cells">
        <param name="files">
            <collection type="list">
                <element name="stem" value="stem.cov" ftype="tabular"/>
                <element name="B cell" value="left.cov" ftype="tabular"/>
                <element name="it's &quot;T&quot; $(id)" value="right.cov" ftype="tabular"/>
            </collection>
        </param>
    </xml>
    <xml name="test_states">
        <param name="files">
            <collection type="list">
                <element name="states.tsv" value="states.tsv" ftype="tabular"/>
            </collection>
        </param>
        <param name="sheet" value="cells.csv" ftype="csv"/>
        <conditional name="tree_source">
            <param name="source" value="none"/>
        </conditional>
    </xml>
    <xml name="test_report">
        <output name="report" ftype="html">
            <assert_contents>
                <has_text text="&lt;/html&gt;"/>
            </assert_contents>
        </output>
    </xml>

    <token name="@LINEAGE_INPUTS@"><![CDATA[
**Inputs**

*Methylation calls or reads.* One dataset for each sample, in a list collection: the output of
Bismark, MethylDackel, modkit, BISCUIT, BSMAP and others, a BAM or CRAM file, or the output of
**methloom import**. The format is recognised from the content. For whole genomes, run
**methloom import** on the collection first: the samples are then read side by side, and only once.

*Tree.* Which cell type gives rise to which. Inner nodes can be samples too, and a node without a
sample is allowed.

*Regions.* The CpG islands, as BED. The regions found by **methloom dmr** work as well. Without
them, islands are found in the reference genome.

*Sample sheet.* Optional. A table with a header line, whose rows are joined to the collection by
name, so their order does not matter::

    sample    node    time
    HSC_1     HSC     0
    HSC_2     HSC     0
    B cell            12

========== ==========================================================================
Column     Meaning
========== ==========================================================================
``sample`` The name of an element of the collection
``node``   Its place in the tree, if not its own name. Replicates share a node.
``parent`` The parent of its node, in place of a tree
``time``   When it was sampled
``file``   The element, if that is not named like the sample. Many samples can share
           one table of methylation states.
========== ==========================================================================
    ]]></token>
    <xml name="cite_lineage">
        <citations>
            <citation type="doi">10.1186/s12859-020-3438-5</citation>
        </citations>
    </xml>
    <xml name="cite_dmr">
        <citations>
            <citation type="doi">10.1186/1471-2105-15-S12-S6</citation>
        </citations>
    </xml>
</macros>
