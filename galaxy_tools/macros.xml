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
    > summary.txt 2> log.txt || status=\$?;
## A dataset's description shows only the start of the output, so errors and warnings come first.
sed -n '/^Error: /,\$p' log.txt >&2;
sed '/^Error: /,\$d' log.txt >&2;
if [ \$status -eq 3 ]; then echo 'WARNING: the chains did not converge. Do not rely on these results.'; fi;
cat summary.txt;
#if $getVar('genome.source', '') == 'built_in'
    ## A collection's elements can take their build only from their files' names.
    find . -path './results/*.bw' -type f -exec mv '{}' '{}@${genome.build.fields.dbkey}' ';' ;
#end if
exit \$status
        ]]></command>
        <configfiles>
            <inputs name="form" data_style="staging_path_and_source_path"/>
        </configfiles>
    </xml>
    <xml name="verbatim">
        <sanitizer sanitize="false"/>
    </xml>

    <!-- Datasets have the format `data`, since methloom reads a file by its content. With any other,
         Galaxy may convert it first: it takes Bismark's coverage for intervals, and drops the counts. -->
    <!-- Galaxy's list builder makes pairs of replicates that end in _1 and _2. -->
    <token name="@LISTS@">list,list:paired,list:paired_or_unpaired</token>
    <xml name="samples" tokens="label,help">
        <param name="files" type="data_collection" collection_type="@LISTS@" format="data" label="@LABEL@" help="@HELP@"/>
    </xml>
    <xml name="optional_sheet" tokens="help">
        <param name="sheet" type="data" format="data" optional="true" label="Sample sheet" help="@HELP@"/>
    </xml>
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
    <xml name="tree" tokens="otherwise">
        <conditional name="tree_source">
            <param name="source" type="select" label="Tree of cell types">
                <option value="history" selected="true">From the history, or none</option>
                <option value="typed">Type it here</option>
            </param>
            <when value="history">
                <param name="tree" type="data" format="data" optional="true" label="Tree" help="Rooted, as Newick or NEXUS. @OTHERWISE@"/>
            </when>
            <when value="typed">
                <param name="newick" type="text" area="true" optional="false" label="Rooted tree in Newick notation" help="For example ((Gran,Mono)GMP,MEP)CMP; says that CMP gives rise to GMP and MEP, and GMP to Gran and Mono. Put single quotes around a name with spaces or punctuation.">
                    <expand macro="verbatim"/>
                    <validator type="empty_field"/>
                </param>
            </when>
        </conditional>
    </xml>
    <xml name="lineage_study">
        <expand macro="samples" label="Methylation calls or reads" help="A collection with one dataset for each sample. Without a sample sheet, each must be named as in the tree. An ending such as .cov does not matter."/>
        <expand macro="optional_sheet" help="For replicates, sampling times or a table of states. See the help below."/>
        <expand macro="tree" otherwise="Without one, the sheet's parent column gives the tree, or else it is inferred."/>
        <conditional name="regions_source">
            <param name="source" type="select" label="Regions" help="Usually the CpG islands.">
                <option value="bed" selected="true">A BED file from the history</option>
                <option value="table">Another table from the history, such as UCSC's cpgIslandExt</option>
                <option value="genome">Find the CpG islands in the reference genome</option>
                <option value="states">The table of states names them</option>
            </param>
            <when value="bed">
                <!-- Galaxy would turn gene models into BED, and preselect them, if gff were not listed. -->
                <param name="regions" type="data" format="interval,gff" label="BED file of regions">
                    <validator type="expression" message="These are gene models. Choose a BED file.">not value.ext.startswith(('gff', 'gtf'))</validator>
                </param>
            </when>
            <when value="table">
                <param name="regions" type="data" format="data" label="Table of regions"/>
            </when>
            <when value="genome"/>
            <when value="states"/>
        </conditional>
        <expand macro="genome" help="Needed to find CpG islands, and for reads without methylation tags. A built-in genome also becomes the outputs' build."/>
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

    <xml name="build">
        <actions>
            <conditional name="genome.source">
                <when value="built_in">
                    <action type="metadata" name="dbkey">
                        <option type="from_data_table" name="all_fasta" column="1" offset="0">
                            <filter type="param_value" ref="genome.build" column="0"/>
                        </option>
                    </action>
                </when>
            </conditional>
        </actions>
    </xml>
    <xml name="result" tokens="name,file,label" token_format="tabular">
        <data name="@NAME@" format="@FORMAT@" from_work_dir="results/@FILE@" label="@LABEL@: ${tool.name} on ${on_string}">
            <yield/>
            <expand macro="build"/>
        </data>
    </xml>
    <xml name="results" tokens="name,suffix,format,label" token_directory="results">
        <collection name="@NAME@" type="list" label="@LABEL@: ${tool.name} on ${on_string}">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.@SUFFIX@$" format="@FORMAT@" directory="@DIRECTORY@"/>
            <yield/>
        </collection>
    </xml>
    <xml name="simulated_calls" tokens="suffix" token_directory="results">
        <collection name="calls" type="list" label="Methylation calls: ${tool.name}">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.@SUFFIX@$" format="tabular.gz" directory="@DIRECTORY@"/>
        </collection>
    </xml>
    <!-- The last pattern that fits a file gives its datatype. -->
    <xml name="every_file">
        <collection name="results" type="list" label="Results: ${tool.name} on ${on_string}">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)" format="data" directory="results" recurse="true"/>
            <discover_datasets pattern="(?P&lt;designation&gt;.+\.(?P&lt;ext&gt;bed|csv|html|json|nex|pdf|png|svg|txt))$" directory="results" recurse="true"/>
            <discover_datasets pattern="(?P&lt;designation&gt;.+\.tsv)$" format="tabular" directory="results" recurse="true"/>
        </collection>
    </xml>
    <xml name="if_chosen" tokens="name">
        <filter>extras and '@NAME@' in extras</filter>
    </xml>
    <xml name="if_events">
        <filter>method['advanced']['model']['name'] not in @WITHOUT_EVENTS@ or method['advanced'].get('calls') != 'iwe'</filter>
    </xml>
    <!-- Last, so that the report heads the history. -->
    <xml name="common_results">
        <expand macro="results" name="tables" suffix="tsv" format="tabular" label="All tables">
            <expand macro="if_chosen" name="tables"/>
        </expand>
        <expand macro="results" name="figures" suffix="svg" format="svg" directory="results/figures" label="Figures">
            <expand macro="if_chosen" name="figures"/>
        </expand>
        <expand macro="result" name="multiqc" file="methloom_mqc.json" format="json" label="Summary for MultiQC">
            <expand macro="if_chosen" name="multiqc"/>
        </expand>
        <expand macro="result" name="sample_table" file="samples.tsv" label="Samples"/>
        <expand macro="result" name="run" file="run.json" format="json" label="Record of the run"/>
        <expand macro="result" name="report" file="report.html" format="html" label="Report"/>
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
        <conditional name="regions_source">
            <param name="source" value="states"/>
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
If Galaxy has paired replicates that end in _1 and _2, each pair is taken as two replicates of one
cell type.

*Tree.* Which cell type gives rise to which. Inner nodes can be samples too, and a node without a
sample is allowed.

*Regions.* The CpG islands, as BED. The regions found by **methloom dmr** work as well. Islands
can also be found in the reference genome.

*Sample sheet.* Optional. A table with a header line, whose rows are joined to the collection by
name, so their order does not matter::

    sample    node    time
    HSC_a     HSC     0
    HSC_b     HSC     0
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
