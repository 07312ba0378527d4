<!-- The Nextflow engine as libraries, for `make test-nextflow`. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
    <modelVersion>4.0.0</modelVersion>
    <groupId>methloom</groupId>
    <artifactId>nextflow-engine</artifactId>
    <version>0</version>
    <dependencyManagement>
        <dependencies>
            <!-- The Groovy that this Nextflow names cannot read the classes of Java 25. -->
            <dependency>
                <groupId>org.apache.groovy</groupId>
                <artifactId>groovy-bom</artifactId>
                <version>4.0.33</version>
                <type>pom</type>
                <scope>import</scope>
            </dependency>
        </dependencies>
    </dependencyManagement>
    <dependencies>
        <dependency>
            <groupId>io.nextflow</groupId>
            <artifactId>nextflow</artifactId>
            <version>25.04.4</version>
            <exclusions>
                <!-- Published only by Seqera, and used only to report to its platform. -->
                <exclusion>
                    <groupId>io.seqera</groupId>
                    <artifactId>lib-trace</artifactId>
                </exclusion>
            </exclusions>
        </dependency>
        <!-- The strict parser. Its 25.04.4 release did not resolve. -->
        <dependency>
            <groupId>io.nextflow</groupId>
            <artifactId>nf-lang</artifactId>
            <version>25.04.0</version>
        </dependency>
    </dependencies>
</project>
